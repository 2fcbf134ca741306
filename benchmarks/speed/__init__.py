"""egopass against what a user would otherwise run, side by side. See docs/performance.md."""
