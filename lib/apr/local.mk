# libtarn-apr.so, the drop-in for APR's pools.
