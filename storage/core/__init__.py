"""What all of our files share, and a work folder's own records."""
