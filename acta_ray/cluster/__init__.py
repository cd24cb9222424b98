"""Ray and Ray Tune."""
