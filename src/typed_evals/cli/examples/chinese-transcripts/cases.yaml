# `key_points` is for the judge. The model under test never sees it.
- description: outage review
  vars:
    transcript: file://transcripts/outage-review.txt
    key_points: >-
      下单故障持续58分钟；原因是优惠券查询没有用上索引，开关又在夜里自动放量；扩容使情况更糟；
      1360笔重复扣款已经退回；改进项有负责人和期限；周五是否禁止发布尚未决定。

- description: bakery interview
  vars:
    transcript: file://transcripts/bakery-interview.txt
    key_points: >-
      第一家商场店亏了48万元；现在的社区店月营业额约12万元，扣除店主工资后利润约1.7万元；
      靠减少品种、预订和记录把报废率降到约3%；三年内不开分店；建议先数客流、验证复购、写下止损线。

- description: lift meeting
  vars:
    transcript: file://transcripts/lift-meeting.txt
    key_points: >-
      倾向于半层入户方案；总价暂估62万元，补贴20万元；一楼、二楼不出钱；下水道无论是否装电梯都要修；
      会上没有表决，一楼东户尚未同意；补偿金额和每年费用的分摊还没有谈拢。
