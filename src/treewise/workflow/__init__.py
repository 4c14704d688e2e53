"""Work that needs several fits or the grower's working."""
