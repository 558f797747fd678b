# For .gitlab-ci.yml. Set ANTHROPIC_API_KEY or OPENAI_API_KEY as a masked CI/CD variable,
# and BLINDJURY_SOURCE to where pip finds blindjury, as in git+https://HOST/OWNER/blindjury@COMMIT.
blindjury:
  image: python:3.11
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  interruptible: true
  variables:
    GIT_DEPTH: "0"
  before_script:
    - python -I -m venv /opt/blindjury
    - /opt/blindjury/bin/python -I -m pip install --quiet "$BLINDJURY_SOURCE"
    - export PATH="/opt/blindjury/bin:$PATH"
  script:
    # Settings and lenses come from the base revision, so that the change cannot weaken its own review.
    - head=$(git rev-parse HEAD)
    - git checkout --quiet --detach "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    - touch .blindjury.toml
    - >-
      blindjury review --config .blindjury.toml --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --head "$head"
      --format codequality --output gl-code-quality-report.json
  artifacts:
    when: always
    reports:
      codequality: gl-code-quality-report.json
