"""How to state a problem, and the methods that solve one."""
