# The least that renders.
publicUrl: https://brocket.example.com
existingSecret: brocket
images:
  nginx: registry.example.com/brocket-nginx:0.1.0
  server: registry.example.com/brocket-server:0.1.0
  manager: registry.example.com/brocket-manager:0.1.0
networkPolicy:
  postgres:
    to: [{ipBlock: {cidr: 203.0.113.7/32}}]
