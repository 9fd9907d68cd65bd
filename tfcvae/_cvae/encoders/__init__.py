"""What turns an input into features: networks, and pretrained backbones."""
