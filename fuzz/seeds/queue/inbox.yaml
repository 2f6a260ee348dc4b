messages:
- content: Start on T1
  from: karo
  id: m1
  read: false
  timestamp: "2026-02-17T09:30:00"
  type: note
