"""From a result, its tables and its pictures to text."""
