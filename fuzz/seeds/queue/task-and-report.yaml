worker_id: ashigaru1
task:
  task_id: T1
  blocked_by: [T0]
  status: done
result: {summary: Built, qa_decision: pass}
