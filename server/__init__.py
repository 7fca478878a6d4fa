"""Stores banks and delivers tests over HTTP."""
