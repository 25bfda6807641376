"""Random problems in the suite format: explicit laws, implicit laws and tables with no law."""
