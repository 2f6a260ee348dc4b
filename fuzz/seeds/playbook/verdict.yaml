result: FAIL
failed_items:
- {item: 1, reason: It hangs}
