"""This package turns image files into the model's pixels, and holds the parts to look for.

An image's pixels never depend on the other images that come with it. For grey images deeper than 8
bits, training takes the smallest usual range, such as 0 to 4,095, that holds their values. Where
they fill under a quarter of it, or none holds them, it takes their own least and greatest value.
Later images are clipped to that range, and refused where clipping would change them much.
"""
