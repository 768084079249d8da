"""The default ranking: query analysis, candidate retrieval, features, and their fitted fusion."""
