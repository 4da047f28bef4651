"""The peers' side of the control and simulation workloads. bench/workloads/control.h says what
each takes and gives."""
