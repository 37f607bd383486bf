"""The text stage: from a post's words to 771 features and two heritage-value predictions."""
