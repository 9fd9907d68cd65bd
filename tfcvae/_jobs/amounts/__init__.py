"""What each verb does where the label is an amount."""
