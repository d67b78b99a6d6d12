"""Plotly figures. Colours are the stylesheet's tokens, which static/charts.js resolves."""
