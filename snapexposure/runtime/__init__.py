"""What all work needs: errors, threads, kernels, memory checks, Dask, progress, seeds."""
