"""What an examinee is asked, and how the answer is scored."""
