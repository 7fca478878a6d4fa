"""The asynchronous front, which talks to clients so that no thread has to wait for one."""
