# Other people's files, which the full profile downloads and this project does not redistribute.
# A key is the file's path inside a NIRB_DATA folder. Addresses are tried in order.
alps/eucrust07_ds01.txt:
  urls:
    - https://raw.githubusercontent.com/SPECFEM/specfem3d_globe/28d7215f6ed398ec4cc93fe8c445f36456eec7c4/DATA/eucrust-07/ds01.txt
    - https://raw.githubusercontent.com/lanucara/specfem3d_globe_cineca/49bb9d3743989edd15919be0835a199387060022/DATA/eucrust-07/ds01.txt
  sha256: 78860fb9b655325cea2db617174bbc2ca1ea264df5c6dd09c27ab1930a4860b7
  citation: EuCRUST-07. Tesauro, Kaban and Cloetingh (2008), doi:10.1029/2007GL032244
  terms: None stated.
alps/kumar_V_mean.txt:
  urls:
    - https://raw.githubusercontent.com/ajay6763/V2RhoT_gibbs/79da859c48e333d814f4173de456501809c6b6c3/data_tomo/V_mean.txt
  sha256: 9501974fd5eb8afb761a654c45ebec4f38c4c4412fd2da5b5af758e10a6a98ea
  citation: >-
    Shear velocity at 200 to 400 km. The file has no header: we infer that it is in UTM zone 32N,
    and that it is the mean tomography of Kumar et al. (2022), doi:10.1029/2022GL099476
  terms: Its repository is under GPL-3.0.
alps/alps-gps-velocity.csv.xz:
  urls:
    - https://raw.githubusercontent.com/fatiando/data/72ec1878752bd2f33bbb3f515631d65c3c2f0c4a/alps-gps-velocity/alps-gps-velocity.csv.xz
  sha256: 77f2907c2a019366e5f85de5aafcab2d0e90cc2c378171468a7705cab9938584
  citation: >-
    Velocities of 186 GNSS stations. Sánchez et al. (2018), doi:10.1594/PANGAEA.886889;
    this file doi:10.5281/zenodo.5879163
  terms: CC-BY-4.0
alps/Europe_moho_depth_2007.grd:
  urls:
    - https://raw.githubusercontent.com/kemichai/rfmpy/b41e11be113382adf273acc68f61c920c73767e5/rfmpy/visualisation/gmt/cross_sections/Figure_EASI/Europe_moho_depth_2007.grd
  sha256: e4bf709b81064a5078b71072f20baff6b445d8cf4547c1913efa0c7aa0d317bd
  citation: >-
    The Moho of Europe. Grad, Tiira and the ESC Working Group (2009), as its repository names it.
    We take its depths to be below sea level
  terms: None stated. Its repository is under the MIT licence.
alps/lgm_alpen_holefilled.shp:
  urls:
    - https://raw.githubusercontent.com/juseg/alps/70227b904e08ba1f0e519cc48886ba7fd1fcb746/data/native/lgm_alpen_holefilled.shp
  sha256: b7e26db40ab4e8dbef45d278c2943a0243bb4d890cfcbc8ca05f8dd15aa6308e
  citation: >-
    The Alpine ice at the last glacial maximum. We infer that it is the outline of Ehlers et al.
    (2011), which its repository's articles cite
  terms: Its repository is under CC-BY-SA-4.0.
