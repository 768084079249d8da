"""The default method, `auto`: a stacked ranker over lexical, semantic, learned and temporal features."""
