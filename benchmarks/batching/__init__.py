"""What the batch suite is made of: a library of models, a cluster, the peer, and ways to watch them."""
