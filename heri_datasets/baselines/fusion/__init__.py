"""Text joined with categories, numbers and images, in the eight ways of Gu and Budhkar (2021)."""
