ratings:
  boards:
    language: {reference: birch-1, priors: {cedar-1: 950}}

index:
  preset: generative-1
  categories:
    image: null                # this project has no image models
    language:
      leaderboards:
        boards: {Sample Arena: 3}
      batteries:
        roleplay:
          # Atlas Labs makes atlas-2, so its judge is left out for that model.
          imported_judges: &panel {north: North, south: South, east: East, house: Atlas Labs}
        creative_writing:
          imported_judges: *panel
