command: |
  Build
  it
base: &a {x: 1, "y z": [no, 010]}
more:
  <<: *a
status: pending
