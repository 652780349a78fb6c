repo:
  namespace: petscmic
  api: v2.0
