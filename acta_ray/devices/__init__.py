"""Where kernels run: a GPU or the host emulator, in a child process."""
