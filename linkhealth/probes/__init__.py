"""One probe for each protocol. A probe asks through the network layer, and returns notes or raises a CheckError."""
