"""Cutting a group of units into smaller sets that follow folders, stay acyclic, and seldom change."""
