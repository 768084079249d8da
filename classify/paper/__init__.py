"""Text classification with temporal domain knowledge, after Olsson and Oard (SIGIR 2007)."""
