# BANK's scripts and file edits.
# shellcheck shell=sh
daicho init --preset bank
daicho install shims
printf 'queue:\n- {request_id: req_1, objective: Value it}\n' > queue/manager_to_senior.yaml; daicho sync
daicho next --as senior
bash templates/senior_submit_plan.sh --help
bash templates/senior_submit_plan.sh --plan-file
echo 'plan_review_request: {request_id: req_1, objective: Value it}' | bash templates/senior_submit_plan.sh --reviewer-pane %5
bash templates/reviewer_finalize.sh --mode plan --output queue/review/reviewer_to_senior.yaml --verdict maybe
bash templates/reviewer_finalize.sh --mode plan --output queue/review/reviewer_to_senior.yaml --request-id req_9 --verdict ok
bash templates/reviewer_finalize.sh --mode plan --output queue/review/reviewer_to_senior.yaml --request-id req_1 --verdict ok --comment Fine
daicho task create 'Collect the figures' --to junior1 --as senior
daicho send junior2 'Can you help?' --as junior1
daicho task report T1 'Collected' --as junior1
daicho task review T1 --as senior
bash templates/reviewer_finalize.sh --mode deliverable --output queue/review/reviewer_to_junior.yaml --request-id req_1/T1.r2 --task-id T1 --junior-id junior1 --verdict revise --data-integrity a --source-traceability b --analytical-validity c --clarity d --risk-disclosure e --suggestion 'Cite them'
daicho task show T1
bash templates/senior_reset_report.sh 1
bash templates/senior_reset_report.sh 7
bash templates/senior_clear_junior.sh %1
echo 'task: [' > queue/tasks/junior2.yaml; daicho sync
daicho check queue/tasks/junior2.yaml queue/manager_to_senior.yaml missing.yaml
daicho warning list
daicho status
daicho log --kind plan,verdict,rule
daicho install instructions --role lead
daicho install shims --undo
daicho report
