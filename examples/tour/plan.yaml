description: Charge for an order through a killed worker, and ship it once a person agrees.
tasks:
  - {id: payment, role: shop, tool: charge, args: {cents: 4200}}
  - {id: parcel, role: shop, tool: ship, args: {order: A17}, needs: [payment]}
  - {id: audit, role: shop, tool: count_charges, needs: [parcel]}
result: "${payment} and ${parcel}. Charges at the bank: ${audit}"
