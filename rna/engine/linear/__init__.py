"""Affine steps as matrices: powers, periods and cycle counts without visiting states."""
