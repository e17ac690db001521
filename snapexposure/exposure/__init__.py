"""Who is exposed to whom: the rule, edges, the view, traversals and the feature table."""
