"""The decoder's second stage is a rectified flow, which redraws real images.

A Wiener filter gives a first guess of the velocity, and a small U-Net the rest. Half of the time
the flow is conditioned on an image's leaf, and otherwise on an ancestor of it. It trains for two
steps an image, up to 1,400, or on a GPU for eight, up to 20,000.

To redraw, eight steps dissolve the image up to some time under its own leaf, or fresh noise does.
Eight more come down under the target, pushed away from the root or from the split. The attempts run
from gentle to bold, and the nearest result that passes is kept. It looks real if the flow's loss on
it lies near that of the class's training images, which catches speckle and blanks but not every
blur.
"""
