id: T-1
title: Build
status: done
depends_on: [T-2]
local_flags: {qa_review_required: true}
warnings:
- {id: W-1, level: error, status: open}
handoffs:
- from: coordinator
  to: backend/api-architect
  at: 2026-02-17
  memo: DECLARATION team=a role=b task=T-1 action=c | go
