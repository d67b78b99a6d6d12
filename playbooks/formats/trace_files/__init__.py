"""Files of runs: Langfuse exports, OpenTelemetry GenAI spans, and plain rows."""

from playbooks.formats.trace_files.reading import read_traces
from playbooks.formats.trace_files.traces import MADE_UP_KEY, Choices, Traces

__all__ = ["MADE_UP_KEY", "Choices", "Traces", "read_traces"]
