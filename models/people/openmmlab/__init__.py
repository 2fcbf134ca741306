"""mmdet and mmpose as back ends. Only `catalogue` can be imported without torch."""
