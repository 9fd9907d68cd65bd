"""Pictures, from their files to the model's pixels, and the parts that are looked for in them."""
