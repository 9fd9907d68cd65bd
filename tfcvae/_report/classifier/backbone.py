"""The page of images seen through a backbone, whose decoder draws nothing."""

from tfcvae._explain.checks.checking import SAMPLE
from tfcvae._report.classifier.images import ImageContents


class BackboneContents(ImageContents):
    template, sample_size = "backbone.html", SAMPLE
    effort = 0.2  # Examples are cheap, since their features are known. The checks stay small.
