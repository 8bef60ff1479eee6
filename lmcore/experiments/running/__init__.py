"""From an arm to a record: pre-training and scoring. Only this part needs PyTorch."""
