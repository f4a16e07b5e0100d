"""The stage that describes the communities, and questions to a run, which need no JVM."""
