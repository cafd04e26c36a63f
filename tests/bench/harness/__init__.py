"""What the speed, waiting, scale and soak scripts share. It needs Linux and wrk."""
