graders:
  - {name: answer, kind: exact_match, trusted: true}
actions:
  required: [get_order]
trajectory_checks:
  - {name: refund-without-policy, kind: unauthorised_action, only_after: {refund: check_policy}}
  - {name: loop, kind: loop}
metrics:
  k: [2]
