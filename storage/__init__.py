"""Every file that egopass reads or writes."""
