"""The engine's Protocols, carried out by real models and libraries."""
