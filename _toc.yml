format: jb-book
root: book/welcome
parts:
  - caption: Before you start
    chapters:
      - file: book/getting-started
      - file: book/refresher
  - caption: I. When the model is right
    chapters:
      - file: notebooks/01-why-choose
      - file: notebooks/02-criteria
      - file: notebooks/03-equivalence
      - file: notebooks/04-exact-designs
  - caption: II. When the model is wrong
    chapters:
      - file: notebooks/05-misspecification
      - file: notebooks/06-minimax-imse
      - file: notebooks/07-minimax-max-mse
      - file: notebooks/08-minimax-ols
      - file: notebooks/09-simulations
  - caption: III. Learning as you go
    chapters:
      - file: notebooks/10-glm-design
      - file: notebooks/11-core-sets
      - file: notebooks/12-variance-sampling
      - file: notebooks/13-uncertainty-sampling
      - file: notebooks/14-rates
  - caption: IV. Practice
    chapters:
      - file: notebooks/15-real-pools
      - file: notebooks/16-your-data
  - caption: V. Any label, any question
    chapters:
      - file: notebooks/17-rounds
      - file: notebooks/18-machine-predictions
      - file: book/which-method
  - caption: Reference
    chapters:
      - file: book/notation
      - file: book/glossary
      - file: book/errata
      - file: notebooks/appendix-thesis
      - file: book/bibliography
      - file: book/files
      - file: book/api
      - file: book/studies
      - file: book/performance
  - caption: Teaching and publishing
    chapters:
      - file: book/instructors
      - file: book/lesson-plans
      - file: book/publishing
      - file: book/changelog
      - file: book/contributing
