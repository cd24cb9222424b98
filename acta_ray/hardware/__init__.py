"""What a GPU is and allows: the GPU table, occupancy and TMA's rules."""
