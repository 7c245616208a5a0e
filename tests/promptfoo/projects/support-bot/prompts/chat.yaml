- role: system
  content: |
    You work for {{ env.SHOP }}.
    {{ policy }}
    {% if tier %}The customer is {{ tier | upper }}.{% endif %}
- role: user
  content: "{{ question }}"
