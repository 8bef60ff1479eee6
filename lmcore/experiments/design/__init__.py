"""What an experiment is made of: arms, claims, scales, measures, and the method they share."""
